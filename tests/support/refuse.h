/* System calls refused as a container's profile would refuse them. */
#ifndef TESTS_REFUSE_H
#define TESTS_REFUSE_H

/* From now on the call fails with this errno, in the calling thread and in all that it starts. */
void refuse_call(int number, int error);

#endif
