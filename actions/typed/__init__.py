"""Reading and writing the fields of typed answers, as people edit them."""
