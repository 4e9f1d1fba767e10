module github.com/claypoole/claypoole/examples/thumbnails

go 1.27

require (
	github.com/claypoole/claypoole v0.0.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/image v0.49.0
)

require go.yaml.in/yaml/v3 v3.0.6 // indirect

replace github.com/claypoole/claypoole => ../..
