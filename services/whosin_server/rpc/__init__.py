"""Hosting the services over gRPC, and calling them there."""
