"""`fashion report`: one HTML page that needs nothing but itself. No customer is ever named in it."""
