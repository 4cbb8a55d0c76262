"""What bayesd does, grouped by feature. The API, the console and the commands all call these."""
