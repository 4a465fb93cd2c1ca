"""The fusion service: mass functions of faces and their neighbours in, ranked identities out."""
