"""moto's server, with one of its faults corrected. It takes the flags of `moto_server`.

In AWS an instance's security groups are those of its primary interface, so the provider sets them there. moto
keeps a second list on the instance and reports both together, so no tool could take a group away.
"""

from moto.ec2.models.elastic_network_interfaces import NetworkInterfaceBackend
from moto.server import main

_modify_interface = NetworkInterfaceBackend.modify_network_interface_attribute


def _modify_with_instance(self, eni_id, group_ids, *others, **named):
    _modify_interface(self, eni_id, group_ids, *others, **named)
    interface = self.get_network_interface(eni_id)
    if group_ids and interface.instance and interface.instance.nics.get(0) is interface:
        self.modify_instance_security_groups(interface.instance.id, group_ids)


if __name__ == "__main__":
    NetworkInterfaceBackend.modify_network_interface_attribute = _modify_with_instance
    main()
