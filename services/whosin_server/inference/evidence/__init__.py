"""Each face's evidence as mass functions, for the fusion service to combine."""
