"""The HTTP port, for browsers and phones: Connect, gRPC-Web, uploads, pictures and the page."""
