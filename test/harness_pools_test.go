package claypoole_test

import (
	cp "github.com/claypoole/claypoole"
)

// A venue is a kind of pool that a stage can run on.
type venue struct {
	name string
	open poolMaker
}

var (
	onPool    = venue{"pool", cp.NewPool}
	onSubpool = venue{"subpool", func(size int, opts ...cp.PoolOption) *cp.Pool {
		return cp.NewPool(cp.Unlimited, opts...).NewSubpool(size)
	}}
	onSerial = venue{"Serial", func(int, ...cp.PoolOption) *cp.Pool { return cp.Serial() }}
)

// poolKinds are the ways to come by a pool with workers. All must behave alike.
var poolKinds = map[string]poolMaker{
	onPool.name:    onPool.open,
	onSubpool.name: onSubpool.open,
	"view": func(size int, opts ...cp.PoolOption) *cp.Pool {
		return cp.NewPool(size, opts...).WithPriority(3)
	},
	"deep subpool": func(size int, opts ...cp.PoolOption) *cp.Pool {
		return cp.NewPool(100).NewSubpool(50).WithPriority(-1).NewSubpool(size, opts...)
	},
}

// poolKindsAndSerial suits the tests in which no task blocks.
var poolKindsAndSerial = union(poolKinds, map[string]poolMaker{onSerial.name: newSerial})

// A poolMaker makes one kind of pool.
type poolMaker func(size int, opts ...cp.PoolOption) *cp.Pool

// newSerial makes a serial pool. Only a subpool of one can take options.
func newSerial(_ int, opts ...cp.PoolOption) *cp.Pool {
	if len(opts) == 0 {
		return cp.Serial()
	}
	return cp.Serial().NewSubpool(1, opts...)
}
