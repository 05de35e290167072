// Package wire owns the protobuf messages between a coordinator and its workers.
package wire

//go:generate protoc --go_out=. --go_opt=paths=source_relative wire.proto
