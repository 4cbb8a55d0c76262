"""What bayesd does, whichever door asked. Results are shaped as the API returns them."""
