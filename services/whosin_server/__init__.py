"""The five Whosin services and their command line."""
