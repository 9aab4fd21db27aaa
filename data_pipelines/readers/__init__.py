"""One reader per file format. Each returns scenes, or raises one InputError that lists every fault."""
