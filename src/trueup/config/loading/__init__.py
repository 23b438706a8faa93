"""From folders of files to the tree of modules, and the values given for the root's variables."""
