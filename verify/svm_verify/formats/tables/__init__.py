"""Tables as people save them: CSV and its kin, and workbooks."""
