"""Calling a service over gRPC. The server calls its workers the same way."""
