"""Having the workers detect and describe faces."""
