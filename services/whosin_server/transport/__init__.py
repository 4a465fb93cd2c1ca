"""How calls reach the services: ports, access, balancing and telemetry."""
