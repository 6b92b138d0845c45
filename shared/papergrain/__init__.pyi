from .errors import Error as Error
