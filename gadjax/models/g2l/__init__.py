"""G2L, the global-to-local zoom-in of Wang et al. (CVPR 2020), after the paper."""
