"""The virtual machine, its images, and the cluster whose one node it is."""
