"""S3R2, also called SHGD, and the two baselines that share its windows: the GNN with a GRU, and Dis.Mat+."""
