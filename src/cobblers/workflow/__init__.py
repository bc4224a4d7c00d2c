"""From a table as people save it to a scored model. The command is a thin layer over this."""
