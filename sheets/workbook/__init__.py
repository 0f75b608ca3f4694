"""Excel workbooks. Imported only when one is read or written, since the libraries load slowly."""
