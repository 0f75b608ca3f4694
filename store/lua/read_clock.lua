-- Returns the time that the scripts go by.
return now
