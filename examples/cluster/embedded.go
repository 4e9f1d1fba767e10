package main

import (
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// startServer starts a NATS server in this process, on a loopback port, with its
// data in dir.
func startServer(dir string, port int) (*server.Server, error) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: dir, NoSigs: true})
	if err != nil {
		return nil, err
	}
	s.Start()
	if !s.ReadyForConnections(30 * time.Second) {
		s.Shutdown()
		return nil, errors.New("the embedded server did not start")
	}
	return s, nil
}

// withServer calls f with the URL of a server that lasts as long as the call.
func withServer(f func(url string) error) error {
	dir, err := os.MkdirTemp("", "cluster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := startServer(dir, server.RANDOM_PORT)
	if err != nil {
		return err
	}
	defer s.Shutdown()
	return f(s.ClientURL())
}
