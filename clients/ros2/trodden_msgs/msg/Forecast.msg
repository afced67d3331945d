uint64 id       # the person's; 0 for a history
bool known      # false where nothing has been learnt, and the steps only extrapolate
Step[] steps
Route[] routes  # the distinct ways that they may go, likeliest first
