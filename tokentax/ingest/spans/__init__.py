"""What the tracing formats share: spans in a neutral form, the trees that they make, and the runs in those trees."""
