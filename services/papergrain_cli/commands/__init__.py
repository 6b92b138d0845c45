"""The commands, a module for each family. A module is imported only when one of its commands is called."""
