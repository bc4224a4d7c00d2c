"""The grower's search of a sparse matrix, which reads only its entries."""
