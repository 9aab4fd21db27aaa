// The page's data is read here. packing.py writes it.

async function inflated(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

export async function unpackText(base64) {
  return (await inflated(base64)).text();
}

export async function unpackColumn({ length, decimals, bytes }) {
  const planes = new Uint8Array(await (await inflated(bytes)).arrayBuffer());
  const values = new Float64Array(length);
  const scale = Number(`1e${decimals}`);
  let total = 0;
  for (let row = 0; row < length; row++) {
    let code = 0;
    for (let place = planes.length - length + row; place >= 0; place -= length) code = code * 256 + planes[place];
    const isNegative = planes[row] & 1;
    total += isNegative ? -(code + 1) / 2 : code / 2;
    values[row] = total / scale;
  }
  return values;
}

/** The result has the same keys, and a Float64Array for each. */
export async function unpackColumns(packed) {
  const columns = await Promise.all(Object.values(packed).map(unpackColumn));
  return Object.fromEntries(Object.keys(packed).map((name, place) => [name, columns[place]]));
}
