def write_pdf(path, pages, rotation=0):
    """A plain PDF, with a page for each ASCII text, or each list of (x, y from the top, text)."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] /Resources"
        " << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
        f" /Rotate {rotation} >>",
    ]
    for page in pages:
        stream = {0: "", 90: "0 1 -1 0 792 0 cm "}[rotation]
        for x, y, text in [(40, 32, page)] if isinstance(page, str) else page:
            lines = " ".join(f"({line}) '" for line in text.splitlines())
            stream += f"BT /F 10 Tf 12 TL {x} {792 - y} Td {lines} ET "
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    path.write_text(body + table + trailer)
