module github.com/claypoole/claypoole/bench

go 1.27

replace github.com/claypoole/claypoole => ../

require (
	github.com/alitto/pond/v2 v2.7.3
	github.com/bradenaw/juniper v0.15.3
	github.com/bytedance/gopkg v0.2.0
	github.com/destel/rill v0.9.0
	github.com/go-pkgz/pool v0.9.0
	github.com/panjf2000/ants/v2 v2.12.1
	github.com/claypoole/claypoole v0.0.0-00010101000000-000000000000
	github.com/sourcegraph/conc v0.3.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/sync v0.25.0
)

require (
	go.uber.org/atomic v1.7.0 // indirect
	go.uber.org/multierr v1.9.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/exp v0.0.0-20231006140011-7918f672742d // indirect
)
