package main

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	cp "github.com/claypoole/claypoole"
)

// A collector exports the Stats of the tenants' subpools. The shared pool's own
// figures include theirs, so beside them they would make sum() count everything
// twice. Only its size is exported, under another name.
type collector struct {
	shared  *cp.Pool
	tenants map[string]*cp.Pool
}

func (c collector) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(c)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (c collector) Describe(descs chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, descs)
}

// Collect takes one snapshot of each pool, so its figures add up.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	size := prometheus.NewDesc("claypoole_shared_size", "The most tasks that may run at once, over all tenants.", nil, nil)
	metrics <- prometheus.MustNewConstMetric(size, gauge, float64(c.shared.Stats().Size))
	for _, pool := range c.tenants {
		s := pool.Stats()
		export := func(kind prometheus.ValueType, name, help string, value float64) {
			desc := prometheus.NewDesc("claypoole_"+name, help, []string{"pool"}, nil)
			metrics <- prometheus.MustNewConstMetric(desc, kind, value, s.Name)
		}
		export(gauge, "size", "The most tasks that may run at once.", float64(s.Size))
		export(gauge, "queue_size", "The most tasks that may wait.", float64(s.QueueSize))
		export(gauge, "running", "Tasks running now.", float64(s.Running))
		export(gauge, "waiting", "Tasks waiting to start.", float64(s.Waiting))
		export(counter, "submitted_total", "Tasks accepted.", float64(s.Submitted))
		export(counter, "succeeded_total", "Tasks that ran and succeeded.", float64(s.Succeeded))
		export(counter, "failed_total", "Tasks that ran and failed.", float64(s.Failed))
		export(counter, "canceled_total", "Tasks accepted that never ran.", float64(s.Canceled))
		export(counter, "rejected_total", "Tasks refused.", float64(s.Rejected))
	}
}
