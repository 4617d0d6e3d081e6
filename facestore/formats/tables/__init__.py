"""Tables of faces: .npz, .npy, CSV, TSV, JSON Lines and Parquet."""
