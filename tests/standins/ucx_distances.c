/* Prints UCX's own distance for each pair of the bus ids given: "A B nanoseconds MB/s". */
#include <stdio.h>
#include <ucs/sys/topo/base/topo.h>

int main(int count, char **ids) {
  ucs_sys_device_t devices[256];
  for (int at = 1; at < count; at++) {
    if (ucs_topo_find_device_by_bdf_name(ids[at], &devices[at]) != UCS_OK) return 1;
  }
  for (int a = 1; a < count; a++) {
    for (int b = a + 1; b < count; b++) {
      ucs_sys_dev_distance_t distance;
      if (ucs_topo_get_distance(devices[a], devices[b], &distance) != UCS_OK) return 1;
      printf("%s %s %.0f %g\n", ids[a], ids[b], distance.latency * 1e9,
             distance.bandwidth / (1 << 20));
    }
  }
}
