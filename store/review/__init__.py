"""What a person's review needs: their edits, and the files that are kept with a batch."""
