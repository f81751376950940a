"""The three ways in which a table holds a graph: edges, a matrix, or lists of neighbours."""
