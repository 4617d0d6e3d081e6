"""The faces nearest to a face or a vector, and the index that finds them."""
