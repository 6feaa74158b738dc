#include "library.hip"

KERNEL alone(int *data) { data[thread()] = total(rotate(reverse(data[thread()]))); }
