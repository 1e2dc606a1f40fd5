"""The manifest's columns that the layers beside and below it know too."""

#: Before the name of each of the catalog's attributes.
ATTRIBUTE_PREFIX = "attr_"
#: Only an imported manifest has it: a clip's place in its tree.
TREE_PATH = "tree_path"
