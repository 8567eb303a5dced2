"""One module per node, named as the node is."""
