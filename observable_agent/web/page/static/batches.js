export async function showBatches() {}
