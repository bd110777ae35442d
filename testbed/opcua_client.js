// An OPC UA client that shares no code with the server: node-opcua, driven by one JSON object a line.
const readline = require("readline");
console.log = console.warn = console.error; // stdout is for answers alone
const ua = require("node-opcua-client");

const FIELDS = ["EventType", "SourceName", "Time", "Message", "Severity", "2:Kind", "2:Change", "2:Active", "2:Seq", "2:Json"];
const say = (message) => process.stdout.write(JSON.stringify(message) + "\n");
const plain = (data) => ({
  value: data.value.value,
  status: data.statusCode.name,
  time: data.sourceTimestamp && data.sourceTimestamp.getTime() / 1000,
});
const valueOf = (nodeId) => ({ nodeId, attributeId: ua.AttributeIds.Value });
let client, session, subscription, eventItem;

const eventFilter = (type) => ua.constructEventFilter(FIELDS, type && ua.ofType(type));

async function monitor(item, parameters) {
  subscription ??= await session.createSubscription2({
    requestedPublishingInterval: 50, requestedMaxKeepAliveCount: 20, requestedLifetimeCount: 6000, publishingEnabled: true,
  });
  return subscription.monitor(item, { queueSize: 1000, ...parameters }, ua.TimestampsToReturn.Both);
}

const commands = {
  async connect({ url, pki, mode = "None", policy = "None", certificateFile, privateKeyFile, applicationUri }) {
    if (client) await client.disconnect();
    subscription = undefined;
    const { OPCUACertificateManager } = require("node-opcua-certificate-manager");
    client = ua.OPCUAClient.create({
      securityMode: mode, securityPolicy: policy, certificateFile, privateKeyFile, applicationUri,
      clientCertificateManager: new OPCUACertificateManager({ rootFolder: pki, automaticallyAcceptUnknownCertificate: true }),
      endpointMustExist: false, connectionStrategy: { maxRetry: 0 }, requestedSessionTimeout: 600000,
    });
    await client.connect(url);
    session = await client.createSession();
  },
  async endpoints() {
    return (await client.getEndpoints()).map((each) => ua.MessageSecurityMode[each.securityMode]);
  },
  async read({ nodes }) {
    return (await session.read(nodes.map(valueOf))).map(plain);
  },
  async write({ node, type, value }) {
    return (await session.write({ ...valueOf(node), value: { value: { dataType: type, value } } })).name;
  },
  async browse({ node }) {
    const { references } = await session.browse({
      nodeId: node, referenceTypeId: "HierarchicalReferences", includeSubtypes: true, resultMask: 63,
    });
    return Object.fromEntries(references.map((each) => [each.browseName.name, each.nodeId.toString()]));
  },
  async subscribe({ node, deadband }) {
    const filter = deadband && new ua.DataChangeFilter({ trigger: 1, deadbandType: 1, deadbandValue: deadband });
    const item = await monitor(valueOf(node), { filter });
    item.on("changed", (data) => say({ change: { node, ...plain(data) } }));
  },
  async events({ node, ofType, queueSize = 1000 }) {
    const parameters = { filter: eventFilter(ofType), queueSize, discardOldest: true };
    const item = (eventItem = await monitor({ nodeId: node, attributeId: ua.AttributeIds.EventNotifier }, parameters));
    item.on("changed", (fields) => {
      say({ event: { node, ...Object.fromEntries(FIELDS.map((name, n) => [name.replace("2:", ""), fields[n].value])) } });
    });
    return item.result.revisedQueueSize;
  },
  async modifyEvents({ ofType, queueSize }) {
    return (await eventItem.modify({ filter: eventFilter(ofType), queueSize, samplingInterval: 0 })).revisedQueueSize;
  },
  async publishing({ enabled }) {
    await subscription.setPublishingMode(enabled);
  },
};

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    await commands[request.command](request).then(
      (answer) => say({ answer: answer ?? null }),
      (error) => say({ error: error.message }),
    );
  }
  process.exit(0);
})();
