<?xml version="1.0" encoding="UTF-8"?>
<lldp label="LLDP neighbors">
 <interface label="Interface" name="eth0.port.100" via="LLDP" rid="3" age="0 day, 00:00:01">
  <chassis label="Chassis">
   <id label="ChassisID" type="mac">02:00:00:00:01:01</id>
   <name label="SysName">value</name>
   <descr label="SysDescr">Interface: eth7, via: LLDP
SysName:      other
PortID:       ifname swp9
-------------------------------------------------------------------------------
LLDP neighbors:
lldp.eth9.via=LLDP
Capability:   Tel, on</descr>
   <mgmt-ip label="MgmtIP">fe80::ff:fe00:101</mgmt-ip>
   <mgmt-iface label="MgmtIface">2</mgmt-iface>
   <capability label="Capability" type="Bridge" enabled="on"/>
   <capability label="Capability" type="Router" enabled="off"/>
   <capability label="Capability" type="Wlan" enabled="off"/>
   <capability label="Capability" type="Station" enabled="off"/>
  </chassis>
  <port label="Port">
   <id label="PortID" type="ifname">swp1</id>
   <descr label="PortDescr">swp1</descr>
   <ttl label="TTL">120</ttl>
   <auto-negotiation label="PMD autoneg" supported="no" enabled="no">
    <current label="MAU oper type">10GbaseT - Four-pair Category 6A or better, full duplex mode only</current>
   </auto-negotiation>
  </port>
 </interface>
 <interface label="Interface" name="eth1" via="CDPv2" rid="2" age="0 day, 00:00:04">
  <chassis label="Chassis">
   <id label="ChassisID" type="local">cisco-1</id>
   <name label="SysName">cisco-1</name>
   <descr label="SysDescr">N9K running on
Cisco NX-OS</descr>
   <capability label="Capability" type="Station" enabled="on"/>
  </chassis>
  <port label="Port">
   <id label="PortID" type="ifname">swp2</id>
   <descr label="PortDescr">swp2</descr>
   <ttl label="TTL">120</ttl>
  </port>
 </interface>
 <interface label="Interface" name="eth2" via="LLDP" rid="1" age="0 day, 00:00:04">
  <chassis label="Chassis">
   <id label="ChassisID" type="mac">02:00:00:00:03:03</id>
   <name label="SysName">name</name>
   <descr label="SysDescr">Linux n9 5.15.0-91-generic #101-Ubuntu SMP Tue Nov 14 13:30:08 UTC 2023 x86_64</descr>
   <mgmt-ip label="MgmtIP">fe80::ff:fe00:303</mgmt-ip>
   <mgmt-iface label="MgmtIface">2</mgmt-iface>
   <capability label="Capability" type="Bridge" enabled="off"/>
   <capability label="Capability" type="Router" enabled="off"/>
   <capability label="Capability" type="Wlan" enabled="off"/>
   <capability label="Capability" type="Station" enabled="on"/>
  </chassis>
  <port label="Port">
   <id label="PortID" type="ifname">swp3</id>
   <descr label="PortDescr">swp3</descr>
   <ttl label="TTL">120</ttl>
   <auto-negotiation label="PMD autoneg" supported="no" enabled="no">
    <current label="MAU oper type">10GbaseT - Four-pair Category 6A or better, full duplex mode only</current>
   </auto-negotiation>
  </port>
  <lldp-med label="LLDP-MED">
   <device-type label="Device Type">Network Connectivity Device</device-type>
   <capability label="Capability" type="Capabilities" available="yes"/>
   <capability label="Capability" type="Policy" available="yes"/>
   <capability label="Capability" type="Location" available="yes"/>
   <capability label="Capability" type="MDI/PSE" available="yes"/>
   <capability label="Capability" type="MDI/PD" available="yes"/>
   <capability label="Capability" type="Inventory" available="yes"/>
   <inventory label="Inventory">
    <software label="Software Revision">Unknown</software>
   </inventory>
  </lldp-med>
  <unknown-tlvs label="Unknown TLVs">
   <unknown-tlv label="TLV" oui="00,90,69" subtype="1" len="2">43,55</unknown-tlv>
  </unknown-tlvs>
 </interface>
</lldp>
