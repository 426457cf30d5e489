"""Following objects through a stack: propagation from key pages, and linking of found regions."""
