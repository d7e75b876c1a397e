"""What the integration tests and the demo share: a real control plane on loopback, and ways to disturb it."""
