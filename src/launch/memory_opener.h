/*
 * Under Yama's scope 1 only an ancestor may open a process's memory, and the recorder is none. So a
 * thread of the job's parent opens it, for reading, and hands the descriptor over. It answers each
 * pid on its socket with the same pid and, if it could open it, the descriptor.
 */
#ifndef JM_LAUNCH_MEMORY_OPENER_H
#define JM_LAUNCH_MEMORY_OPENER_H

/* Serves the socket until its other end closes. The open may wait for an exec, hence the thread. */
void jm_memory_opener_start(int socket);

#endif
