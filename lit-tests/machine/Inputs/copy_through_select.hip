#include "device.h"

struct Record {
  int fields[10];
};

// Publishes a draft as the current record or as the spare, and then looks at both.
KERNEL publish(int *seen, int isSpare, int field) {
  __shared__ Record draft, current, spare;
  draft.fields[field] = 42;
  spare.fields[field] = -2;
  current.fields[0] = -1;
  *(isSpare ? &spare : &current) = draft;
  seen[0] = current.fields[0];
  seen[1] = spare.fields[field];
}
