# Everyone who is tracked, at the stamp of one scan. Without tracking there are no messages,
# so an empty list means that nobody is in view.
std_msgs/Header header
Person[] people
