"""What the HTML reports share. A page is one file, which loads nothing and holds no picture of an eye."""
