// The flame graph.
