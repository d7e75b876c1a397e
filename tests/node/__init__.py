"""Checks on a real kubelet, which `./dev node` runs."""
